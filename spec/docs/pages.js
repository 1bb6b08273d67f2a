const fs = require('node:fs');
const path = require('node:path');

const ROOT = path.join(__dirname, '../..');

const readProjectFile = (file) => fs.readFileSync(path.join(ROOT, file), 'utf8');
const DOC_PAGES = fs.globSync('docs/**/*.md', { cwd: ROOT }).sort();

/** Returns the fenced blocks of `page`. The `id` of each is its page, heading and language. */
function parseCodeBlocks(page) {
  const blocks = [];
  let heading;
  const tokens = readProjectFile(page).matchAll(/^#+ (.+)$|^ *```(\w*)\n([^]*?)^ *```$/gm);
  for (const [, title, language, code] of tokens) {
    if (title) heading = title;
    else blocks.push({ id: `${page}: ${heading} (${language})`, page, language, code });
  }
  return blocks;
}

const CODE_BLOCKS = ['README.md', ...DOC_PAGES].flatMap(parseCodeBlocks);

/** Returns the block with this `id`, such as `docs/guides/routes.md: Uploads (js)`. */
function getCodeBlock(id) {
  const block = CODE_BLOCKS.find((candidate) => candidate.id === id);
  if (!block) throw new Error(`The manual has no code block "${id}".`);
  return block;
}

module.exports = { CODE_BLOCKS, DOC_PAGES, ROOT, getCodeBlock, readProjectFile };
