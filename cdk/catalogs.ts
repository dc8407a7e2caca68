import { Stack } from 'aws-cdk-lib';
import { type IGrantable, PolicyStatement, type PolicyStatementProps } from 'aws-cdk-lib/aws-iam';
import type { Construct } from 'constructs';
import { tableSchema } from '../engine/job/schema.ts';
import type { CatalogUse } from '../functions/catalogs.ts';
import { LATE_NAME } from '../functions/deployment.ts';
import type { LateValues } from './late-values.ts';
import type { FanjoinProps } from './props.ts';

const AWS_CATALOG = /^https:\/\/(glue|s3tables)(?:-fips)?\.([\w-]+)\.(?:amazonaws\.com(?:\.cn)?|api\.aws)\//;

const GLUE_ACTIONS = {
  read: ['glue:GetTable', 'glue:GetPartitions'],
  write: ['glue:GetTable', 'glue:GetDatabase', 'glue:CreateTable', 'glue:UpdateTable'],
};

const S3_TABLES_READ = ['s3tables:GetTableMetadataLocation', 's3tables:GetTableData'];
const S3_TABLES_ACTIONS = {
  read: S3_TABLES_READ,
  write: [...S3_TABLES_READ, 's3tables:UpdateTableMetadataLocation', 's3tables:PutTableData'],
};

/** What the `catalogs` prop allows. */
export function listedUses(catalogs: FanjoinProps['catalogs'] = {}): CatalogUse[] {
  return Object.entries(catalogs).flatMap(([catalog, { read = [], write = [] }]) => {
    if (!tableSchema.shape.catalog.safeParse(catalog).success) {
      throw new Error(`Fanjoin's catalogs are glue and the URLs of Iceberg REST catalogs, not "${catalog}".`);
    }
    const wrong = [...read, ...write].find((table) => !/^([^.*?]+\.)+([^.*?]+|\*)$/.test(table));
    if (wrong !== undefined) throw new Error(`Fanjoin takes a table as database.name or database.*, not "${wrong}".`);
    return [
      ...read.map((table): CatalogUse => ({ catalog, table, access: 'read' })),
      ...write.map((table): CatalogUse => ({ catalog, table, access: 'write' })),
    ];
  });
}

/** Grants each table by name, in the catalogs that IAM guards. The names may hold those of late values. */
export function grantCatalogs(
  scope: Construct,
  grantee: IGrantable,
  uses: readonly CatalogUse[],
  late: LateValues,
): void {
  for (const use of uses) {
    for (const statement of statementsFor(use, Stack.of(scope), late)) {
      grantee.grantPrincipal.addToPrincipalPolicy(new PolicyStatement(statement));
    }
  }
}

function statementsFor({ catalog, table, access }: CatalogUse, stack: Stack, late: LateValues): PolicyStatementProps[] {
  // AWS keeps these names in lower case.
  const [database = '', name = ''] = table.split('.').map((part) => late.restore(lowerCase(part)));
  const inGlue = (actions: string[], region?: string): PolicyStatementProps[] => {
    const resources = ['catalog', `database/${database}`, `table/${database}/${name}`];
    return [
      { actions, resources: resources.map((resource) => stack.formatArn({ service: 'glue', region, resource })) },
    ];
  };
  if (catalog === 'glue') return inGlue(GLUE_ACTIONS[access]);

  const [, service, region = ''] = AWS_CATALOG.exec(catalog) ?? [];
  if (service === 'glue') return inGlue([...GLUE_ACTIONS[access], 'glue:GetCatalog'], late.restore(region));
  const warehouse = service && new URL(catalog).searchParams.get('warehouse');
  if (!warehouse) return [];
  const bucket = late.restore(warehouse);
  // A table's ARN holds a random id, so its name is a condition.
  const namespace = { 's3tables:namespace': database };
  const creation = { actions: ['s3tables:CreateTable'], resources: [bucket], conditions: { StringEquals: namespace } };
  return [
    { actions: ['s3tables:GetTableBucket'], resources: [bucket] },
    {
      actions: S3_TABLES_ACTIONS[access],
      resources: [`${bucket}/table/*`],
      conditions: { StringLike: { ...namespace, 's3tables:tableName': name } },
    },
    ...(access === 'write' ? [creation] : []),
  ];
}

function lowerCase(text: string): string {
  return text.toLowerCase().replace(new RegExp(LATE_NAME, 'gi'), (name) => name.toUpperCase());
}
