import type { Table } from '@aws-sdk/client-glue';
import { FanjoinError } from '../../errors.ts';
import type { ReadContext } from '../../formats/format.ts';
import type { ListRequest } from '../listing/lister.ts';
import type { Snapshot } from '../providers/provider.ts';
import { pinHive, s3Folder } from './hive.ts';
import type { Refuse } from './serdes.ts';

/** A table in Glue that is not Iceberg's. Athena, Spark and Glue's crawlers each have their own way to say what it is. */
export async function pinGlueTable(request: ListRequest, table: Table, context: ReadContext): Promise<Snapshot> {
  const { name, spec } = request;
  const refuse: Refuse = (what) => {
    const advice = `To read its files, set tables.${name}.path in place of the catalog.`;
    throw new FanjoinError(
      'job',
      `Table ${name}: ${spec.table} in Glue has ${what}, which fanjoin does not read.\n${advice}`,
    );
  };
  const { Parameters: properties = {}, StorageDescriptor: storage } = table;
  const kinds = ['table_type', 'spark.sql.sources.provider', 'classification'].map((key) =>
    properties[key]?.toLowerCase(),
  );
  if (table.TableType?.includes('VIEW'))
    throw new FanjoinError('job', `Table ${name}: ${spec.table} in Glue is a view. Put its query in the job.`);
  if (kinds.includes('hudi') || /hoodie|hudi/i.test(storage?.InputFormat ?? '')) {
    throw new FanjoinError('job', `Table ${name}: ${spec.table} in Glue is a Hudi table, which fanjoin does not read.`);
  }
  if (kinds.includes('iceberg')) refuse('no metadata_location');
  if (kinds.includes('delta')) {
    // Spark leaves a placeholder as the location.
    const folder = s3Folder(storage?.SerdeInfo?.Parameters?.path ?? storage?.Location, refuse);
    return (await import('../delta/delta.ts')).pinDelta({ ...request, folder }, context);
  }
  const earlier = (['version', 'asOf'] as const).find((key) => spec[key] !== undefined);
  if (earlier)
    throw new FanjoinError(
      'job',
      `tables.${name}.${earlier} is for an Iceberg or Delta table, and ${spec.table} is neither.`,
    );
  return pinHive(request, table, refuse, context);
}
