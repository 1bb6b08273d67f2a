const { checkDiscover } = require('../../lib/discovery');

describe('the discover option', () => {
  test.each([
    [true, /takes an object/],
    [{}, /requires "dirs" or "packages"/],
    [{ dir: ['modules'] }, /no option "dir"/],
    [{ dirs: 'modules' }, /"dirs" must be an array of directories/],
    [{ packages: ['../shop'] }, /package names/],
    [{ packages: ['shop/mcp.js'] }, /package names/],
    [{ packages: ['shop@1'] }, /no version/],
    [{ packages: true, cache: '' }, /"cache" must be true or false, or a path/],
  ])('rejects %j', (options, message) => {
    expect(() => checkDiscover(options)).toThrow(message);
  });

  test.each([
    { dirs: [] },
    { packages: false, cache: false },
    { packages: ['@acme/shop.js', 'JSONStream'], cache: '/var/cache/app' },
  ])('accepts %j', (options) => {
    expect(() => checkDiscover(options)).not.toThrow();
  });
});
