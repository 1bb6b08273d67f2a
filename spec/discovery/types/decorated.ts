// Compiled, never run. Each `@ts-expect-error` fails the build if a type is widened to `any`.
import { z } from 'zod';
import type { Call } from '../../../lib/catalog';
import { Prompt, Resource, Tool } from '../../../lib/discovery/decorators';

const baseOptions = { name: 'name', description: 'Something.' };
const inputSchema = z.object({ id: z.number(), note: z.string().optional() });

export class Typed {
  @Tool({ ...baseOptions, inputSchema, confirm: ({ id }) => `Close ${id.toFixed()}?` })
  async both(args: z.infer<typeof inputSchema>, call: Call): Promise<string> {
    return `${args.id} ${call.name}`;
  }

  @Tool(baseOptions)
  static none(): void {}

  @Tool({
    ...baseOptions,
    inputSchema: { type: 'object', properties: { id: { type: 'integer' } } },
  })
  plain(_args: Record<string, unknown>): void {}

  @Resource({ ...baseOptions, uri: 'docs://{page}' })
  page({ page }: Record<string, string>): unknown {
    return page;
  }

  @Prompt({ ...baseOptions, inputSchema })
  prompt({ id }: { id: number }): string {
    return `Review ${id}.`;
  }

  // @ts-expect-error: `id` is a number
  @Tool({ ...baseOptions, inputSchema })
  wrongType(_args: { id: string }): void {}

  // @ts-expect-error: `note` may be absent
  @Tool({ ...baseOptions, inputSchema })
  tooNarrow(_args: { id: number; note: string }): void {}

  // @ts-expect-error: a prompt returns text or messages
  @Prompt(baseOptions)
  wrongResult(): number {
    return 1;
  }

  // @ts-expect-error: only methods can be handlers
  @Tool(baseOptions)
  field = 1;
}
