import type { Table } from '@aws-sdk/client-glue';
import { FanjoinError } from '../../errors.ts';
import type { ReadContext } from '../../formats/format.ts';
import { openCatalog } from '../../iceberg/catalogs/catalog.ts';
import type { ListRequest } from '../listing/lister.ts';
import type { Found } from '../pin.ts';
import { pinIceberg } from './iceberg.ts';

/** A table that is named by a catalog, and not by a path. */
export async function pinFromCatalog(request: ListRequest, context: ReadContext): Promise<Found> {
  const { catalog, table } = request.spec;
  const inGlue = catalog === 'glue' ? await glueTableNamed(table) : undefined;
  if (inGlue && !inGlue.Parameters?.metadata_location) {
    return { snapshot: await (await import('../glue/glue.ts')).pinGlueTable(request, inGlue, context), skipped: [] };
  }
  const found = await (await openCatalog({ catalog, table }, context.store)).load('read');
  if (!found) throw new FanjoinError('job', `Table ${request.name}: the catalog ${catalog} has no table ${table}.`);
  return { snapshot: await pinIceberg(request, found, context), skipped: [] };
}

async function glueTableNamed(table = ''): Promise<Table | undefined> {
  const { getGlueTable, glueName } = await import('../../iceberg/catalogs/glue-client.ts');
  const { database, name } = glueName(table);
  return getGlueTable(database, name);
}
