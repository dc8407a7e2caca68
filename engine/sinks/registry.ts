import { known } from '../errors.ts';
import type { OutputSpec } from '../model/job.ts';
import { fileSink } from './file-sink.ts';
import { folderSink } from './folder/folder-sink.ts';
import { icebergSink } from './iceberg-sink.ts';
import type { Sink } from './sink.ts';

/** The first that accepts an output writes it. */
const SINKS: readonly Sink[] = [icebergSink, fileSink, folderSink];

export function sinkOf(output: OutputSpec): Sink {
  return known(SINKS.find((sink) => sink.accepts(output)));
}
