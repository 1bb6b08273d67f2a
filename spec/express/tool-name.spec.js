const fc = require('fast-check');
const { generateToolName } = require('../../lib/express/tool-name');
const { parsePath } = require('../../lib/http');

const getName = (path, operationId) =>
  generateToolName({ method: 'GET', pattern: parsePath(path) }, operationId);

it.each([
  ['/posts/:id/comments', undefined, /^get_posts_by_id_comments$/],
  ['/blog-posts/:post_id', undefined, /^get_blog-posts_by_postId$/],
  ['/', undefined, /^get_root_[\da-f]{6}$/],
  ['/posts', 'repos/list-for-org', /^repos_list-for-org$/],
  ['/posts', '获取', /^get_posts$/],
  ['/posts', 'x'.repeat(65), /^x{57}_[\da-f]{6}$/],
])('names %s with the operationId %s like %s', (path, operationId, expected) => {
  expect(getName(path, operationId)).toMatch(expected);
});

it('gives different paths different, valid names', async () => {
  const segment = fc.constantFrom(
    'a',
    'b',
    'a_b',
    'a-b',
    'a.b',
    'by',
    ':a',
    ':a.b',
    'root',
    'é',
    'x'.repeat(60),
  );
  const path = fc.array(segment, { maxLength: 3 }).map((segments) => `/${segments.join('/')}`);
  await fc.assert(
    fc.property(fc.uniqueArray(path, { minLength: 100, maxLength: 100 }), (paths) => {
      const names = paths.map((text) => getName(text));
      expect(names.filter((name) => !/^[\w-]{1,64}$/.test(name))).toEqual([]);
      expect(new Set(names).size).toBe(paths.length);
    }),
    { seed: 1, numRuns: 20 },
  );
});
