const { createProject, REQUIRE_SOURCE } = require('../temporary-project');

describe.each(['express4', 'express'])('on %s', (packageName) => {
  const project = createProject({
    'app.js': `${REQUIRE_SOURCE.replace("'express'", `'${packageName}'`)}
      const app = (module.exports = express());
      app.use(mcpAuth(), mcpEndpoint(), express.json());
      const input = { body: { type: 'object', properties: { text: { type: 'string' } } } };
      app.post('/echo', mcpTool({ name: 'echo', description: 'Return the text unchanged.', input }), (req, res) => {
        const { text, suffix = '' } = req.body;
        res.type('text').send(text + suffix);
      });`,
  });
  const callEcho = (input, ...flags) =>
    project.runCli(['call', 'app.js', 'echo', '-', ...flags], { input });

  test('call refuses Latin-1 on stdin', async () => {
    expect(await callEcho(Buffer.from('{"text":"café"}', 'latin1'))).toMatchObject({
      code: 2,
      stdout: '',
      stderr: expect.stringContaining('not UTF-8'),
    });
  });

  test('call writes data to a pipe unchanged, and escapes JSON without loss', async () => {
    const text = 'é\r\n\u202eb';
    const input = `\ufeff${JSON.stringify({ text })}`;
    expect((await callEcho(input)).stdout).toBe(`${text}\n`);
    const { stdout } = await callEcho(input, '--json');
    expect([stdout.includes('\u202e'), JSON.parse(stdout).content[0].text]).toEqual([false, text]);
  });

  test('an error message is escaped', async () => {
    const { stderr } = await project.runCli(['call', 'app.js', 'a\r\x1b[2K']);
    expect(stderr).toContain('a\\u000d\\u001b[2K');
  });

  test('check warns of a field that the handler reads and a strict tool omits', async () => {
    const { warnings } = JSON.parse((await project.runCli(['check', 'app.js', '--json'])).stdout);
    expect(warnings).toEqual([
      { code: 'MCP_UNDECLARED_FIELD', message: expect.stringContaining('reads req.body.suffix,') },
    ]);
  });
});
