import { FanjoinError } from '../errors.ts';

export function unsupported(place: string, feature: string): FanjoinError {
  return new FanjoinError('job', `${place} uses ${feature}, which fanjoin does not support.`);
}

export function damaged(place: string, reason: string): FanjoinError {
  return new FanjoinError('data', `${place} is not valid Iceberg metadata: ${reason}.`);
}
