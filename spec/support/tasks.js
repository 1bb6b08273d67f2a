const supertest = require('supertest');
const { TOKEN, modern, waitUntil } = require('./mcp');

const TASKS_CAPABILITIES = { elicitation: {}, extensions: { 'io.modelcontextprotocol/tasks': {} } };

/** Creates a client that posts the requests of the tasks extension to the endpoint at `origin`. */
function createTaskClient(origin, token = TOKEN, capabilities = TASKS_CAPABILITIES) {
  /** Resolves to the JSON-RPC response. */
  async function send(method, params) {
    const { body, headers } = modern(method, params, capabilities);
    if (params.taskId) headers['mcp-name'] = params.taskId;
    const request = supertest(origin).post('/mcp').auth(token, { type: 'bearer' });
    return (await request.set(headers).send(body)).body;
  }
  const getTask = async (taskId) => (await send('tasks/get', { taskId })).result;
  return {
    send,
    getTask,
    callTool: async (name, args = {}) =>
      (await send('tools/call', { name, arguments: args })).result,
    /** Resolves to the task once it has `status`. */
    async waitForStatus(taskId, status) {
      let task;
      await waitUntil(async () => (task = await getTask(taskId))?.status === status);
      return task;
    },
  };
}

module.exports = { TASKS_CAPABILITIES, createTaskClient };
