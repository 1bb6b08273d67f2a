const { createApp } = require('../../fixtures/blog/app');
const { listen } = require('../support/listen');
const { memoryLogger } = require('../support/logger');
const { TOKEN, connect, getResultText } = require('../support/mcp');
const { createTaskClient } = require('../support/tasks');

test('export_posts gives the same document as a task and as a normal call', async () => {
  const origin = await listen(createApp({ editorToken: TOKEN, logger: memoryLogger() }));
  const client = createTaskClient(origin);
  const { taskId } = await client.callTool('export_posts');
  const text = getResultText(await (await connect(`${origin}/mcp`)).call('export_posts'));

  expect(text.match(/^# /gm)).toHaveLength(4);
  expect(getResultText((await client.waitForStatus(taskId, 'completed')).result)).toBe(text);
});
