require('reflect-metadata');

/** Applies property `decorators`, by property name, to `dtoClass`, as TypeScript would. */
exports.decorateClass = (decorators, dtoClass = class {}) => {
  for (const [name, list] of Object.entries(decorators)) {
    for (const decorator of list) decorator(dtoClass.prototype, name);
  }
  return dtoClass;
};
