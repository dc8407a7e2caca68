import { readFileSync } from 'node:fs';
import { run } from 'fanjoin';
import { describe, expect, test } from 'vitest';
import { createStore } from '../../engine/store/index.ts';
import { hasMinio, useMinio } from '../support/minio.ts';
import { dataPath, hasData } from '../support/needs.ts';

describe.runIf(hasMinio && hasData('openflights'))('OpenFlights on MinIO', () => {
  const minio = useMinio();
  const read = (name) => readFileSync(dataPath('openflights', name));

  test.each(['shuffle', 'broadcast'])('routes left-joined to airports, by %s', async (strategy) => {
    const folder = await minio.folderWith({ 'routes.dat': read('routes.dat'), 'airports.dat': read('airports.dat') });
    const table = (name, columns) => ({ path: `${folder}/${name}.dat`, columns: columns.split(' '), nulls: ['\\N'] });
    const job = {
      sql: `SELECT airline, count(*) AS routes, count(a.country) AS matched, count(DISTINCT a.country) AS countries
            FROM routes r LEFT JOIN airports a ON r.dst_id = a.id GROUP BY 1`,
      tables: {
        routes: table('routes', 'airline airline_id src src_id dst dst_id codeshare stops equipment'),
        airports: table('airports', 'id name city country iata icao lat lon alt utc_offset dst tz type source'),
      },
      output: `${folder}/result.csv`,
      strategy,
      splitSize: '200KB',
      partitions: 5,
    };

    const { receipt } = await run(job, { work: `${folder}/work` });

    const lines = (text) => text.toString().trim().split(/\r?\n/).sort();
    expect(lines((await createStore().get(job.output)).body)).toEqual(
      lines(read('expected/countries_per_airline.csv')),
    );
    expect(receipt.rows).toBe(568);
    expect(receipt.stages.find(({ reads }) => reads.includes('routes'))).toMatchObject({ tasks: 12, rowsIn: 67_663 });
    expect(receipt.stages.at(-1)).toMatchObject({ kind: 'reduce', tasks: 5 });
  });
});
