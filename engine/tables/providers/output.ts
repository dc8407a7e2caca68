import { FanjoinError, known } from '../../errors.ts';
import { formatNamedBy } from '../../formats/detect.ts';
import { MANIFEST, readManifest } from '../../store/manifest.ts';
import type { TableProvider } from './provider.ts';

/** In a job's output folder only the parts that the manifest names count, in its order. */
export const output: TableProvider = {
  async pin({ spec, folder, listing }, { store }) {
    const manifest = (await readManifest(store, folder))?.manifest;
    if (!manifest) return undefined;
    const files = manifest.files.flatMap((part) => {
      const path = folder + part.path;
      if (listing.files.has(path) || listing.skipped.has(path) || !listing.matches(path)) {
        return listing.files.get(path) ?? [];
      }
      const advice = 'If the folder was being replaced, run again.';
      throw new FanjoinError('changed', `${folder}${MANIFEST} names ${part.path}, which is missing. ${advice}`);
    });
    const { format: written, columns, partitionBy } = manifest;
    const format = known(formatNamedBy(written));
    if ((spec.format ?? format) !== format) return { files };
    const settings = { format, delimiter: written === 'tsv' ? '\t' : ',', quote: '"', header: true, verbatim: true };
    return { files, schema: { settings, columns, partitionBy } };
  },
};
