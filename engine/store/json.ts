import type { Store, WriteOptions } from './store.ts';

export async function getJson<T>(store: Store, path: string): Promise<T | undefined> {
  const object = await store.get(path);
  return object && (JSON.parse(object.body.toString()) as T);
}

export function putJson(store: Store, path: string, value: unknown, options?: WriteOptions): Promise<boolean> {
  return store.write(path, JSON.stringify(value), options);
}
