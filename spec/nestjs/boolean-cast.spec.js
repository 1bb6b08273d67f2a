const { connectApp } = require('./harness');
const { ValidationPipe } = require('@nestjs/common');
const { FlagsController } = require('./apps/flags');

describe.each([false, true])('with enableImplicitConversion: %s', (enableImplicitConversion) => {
  test.each(['read_flags', 'write_flags'])('%s receives true and false', async (name) => {
    const transformOptions = { enableImplicitConversion };
    const { callTool, schemas } = await connectApp({
      controllers: [FlagsController],
      configure: (app) =>
        app.useGlobalPipes(new ValidationPipe({ transform: true, transformOptions })),
    });

    for (const value of [true, false]) {
      const args = { typed: value, parsed: value, compared: value, list: [value, !value] };
      if (enableImplicitConversion) args.plain = value;
      expect((await callTool(name, args)).structuredContent).toEqual(args);
    }
    expect(JSON.stringify(schemas)).not.toContain('x-boolean-cast');
  });
});
