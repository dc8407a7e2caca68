// The fast tier runs each case as a real job under one of its settings. This runs it under all of them.
import { vi } from 'vitest';

vi.stubEnv('FANJOIN_SWEEP', '1');
await import('./cases.test.ts');
await import('./tpch.test.ts');
