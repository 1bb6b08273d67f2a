const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { discover, warmup } = require('../../lib/discovery');
const { Log } = require('../../lib/logger');
const { memoryLogger } = require('../support/logger');

/** The parent directory of a spec file's projects. */
const WORKSPACE = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'mcp-discovery-')));

afterAll(() => fs.rmSync(WORKSPACE, { recursive: true, force: true }));

const IMPORTED_NAMES = '{ definePrompt, defineProvider, defineResource, defineTool }';

/** Source code for a file that must not be loaded. */
const THROW_ON_LOAD = 'throw new Error("It was loaded.");';

const renderCommonJs = (body) =>
  `const ${IMPORTED_NAMES} = require('express-mcp-endpoint');\n${body}`;
const renderEsModule = (body) => `import ${IMPORTED_NAMES} from 'express-mcp-endpoint';\n${body}`;
const renderTool = (name) =>
  `defineTool({ name: '${name}', description: 'A tool.', handler: () => 1 })`;
const renderProvider = (name) =>
  `defineProvider({ name: '${name}', scopes: ['mcp'], register() {} })`;
const renderToolFile = (name) => renderCommonJs(`module.exports = ${renderTool(name)};`);
const renderProviderFile = (name) => renderCommonJs(`module.exports = ${renderProvider(name)};`);

/** Creates an app in a new directory. `files` maps a path to text, or to a value to write as JSON. */
function createProject(files = {}) {
  const root = path.join(fs.mkdtempSync(path.join(WORKSPACE, 'project-')), 'my app');
  const logger = memoryLogger();
  const context = { root, log: new Log(logger) };
  const resolvePath = (file) => path.resolve(root, file);

  function createParentDirectory(file) {
    fs.mkdirSync(path.dirname(resolvePath(file)), { recursive: true });
  }

  function writeFiles(contentByPath) {
    for (const [file, content] of Object.entries(contentByPath)) {
      const text = typeof content === 'string' ? content : JSON.stringify(content);
      createParentDirectory(file);
      fs.writeFileSync(resolvePath(file), text);
    }
  }

  writeFiles({ 'package.json': { name: 'app' }, ...files });
  return {
    root,
    logger,
    resolvePath,
    writeFiles,
    createSymlink(file, target) {
      createParentDirectory(file);
      fs.symlinkSync(resolvePath(target), resolvePath(file));
    },
    warmup: (options) => warmup({ dirs: ['modules'], ...options }, context),
    async discover(options = { dirs: ['modules'] }) {
      const { definitions, diagnostics } = await discover(options, context);
      const names = definitions.map(({ definition }) => definition.name);
      return { definitions, diagnostics, names };
    },
  };
}

/** An asymmetric matcher for a diagnostic. */
const matchDiagnostic = (code, pattern) => ({ code, message: expect.stringMatching(pattern) });

module.exports = {
  THROW_ON_LOAD,
  WORKSPACE,
  createProject,
  matchDiagnostic,
  renderCommonJs,
  renderEsModule,
  renderProvider,
  renderProviderFile,
  renderTool,
  renderToolFile,
};
