import { FanjoinError } from '../engine/errors.ts';
import { type CatalogName, type Job, outputsOf } from '../engine/model/job.ts';

/** A table in a catalog, and what is done with it. In what a stack allows, `database.*` is all of a database. */
export interface CatalogUse extends Required<CatalogName> {
  /** Writing includes reading. */
  readonly access: 'read' | 'write';
}

export function catalogUses(job: Job): CatalogUse[] {
  const use =
    (access: CatalogUse['access']) =>
    ({ catalog, table }: CatalogName): CatalogUse[] =>
      catalog !== undefined && table !== undefined ? [{ catalog, table, access }] : [];
  return [...Object.values(job.tables).flatMap(use('read')), ...outputsOf(job).flatMap(use('write'))];
}

/** Otherwise whoever starts a run could have the stack call any address, and a catalog without IAM do anything. */
export function refuseOtherCatalogs(job: Job, allowed: readonly CatalogUse[]): void {
  const refused = catalogUses(job).find((use) => !allowed.some((each) => covers(each, use)));
  if (!refused) return;
  const { catalog, table, access } = refused;
  const advice = `Name it in the Fanjoin construct: catalogs: { '${catalog}': { ${access}: ['${table}'] } }`;
  throw new FanjoinError('job', `The stack may not ${access} ${table} in the catalog ${catalog}. ${advice}`);
}

function covers(allowed: CatalogUse, use: CatalogUse): boolean {
  const spelled = ({ catalog, table }: CatalogUse): string => (catalog === 'glue' ? table.toLowerCase() : table);
  const names = [spelled(use), spelled(use).replace(/[^.]+$/, '*')];
  const mayDoIt = allowed.access === 'write' || use.access === 'read';
  return allowed.catalog === use.catalog && mayDoIt && names.includes(spelled(allowed));
}
