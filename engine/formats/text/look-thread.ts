// A thread that looks through its share of the files that DuckDB reads in place.
import { parentPort, workerData } from 'node:worker_threads';
import type { Scan } from '../../model/scan.ts';
import { createStore } from '../../store/index.ts';
import { formatOf } from '../format.ts';

const scan: Scan = workerData;
parentPort?.postMessage(await (await formatOf(scan.settings)).look?.(scan, createStore()));
