export { FanjoinError } from './engine/errors.ts';
