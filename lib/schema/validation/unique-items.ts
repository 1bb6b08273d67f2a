/**
 * Gives structurally equal JSON values the same id. A container's id follows from those of its
 * members, so nested arrays cost one pass in all, where serializing costs one for each level.
 */
export class ValueInterner {
  /** By primitive value, or by the identity of a container. */
  readonly #idsByValue = new Map<unknown, number>();
  readonly #idsBySignature = new Map<string, number>();
  #idCount = 0;

  /** Whether no two of `items` are equal. */
  areUnique(items: readonly unknown[]): boolean {
    return new Set(items.map((item) => this.#getId(item))).size === items.length;
  }

  #getId(value: unknown): number {
    return this.#idsByValue.getOrInsertComputed(value, () =>
      typeof value === 'object' && value !== null
        ? this.#idsBySignature.getOrInsert(this.#createSignature(value), this.#idCount++)
        : this.#idCount++,
    );
  }

  #createSignature(container: object): string {
    if (Array.isArray(container)) return `[${container.map((item) => this.#getId(item)).join()}`;
    const members = container as Record<string, unknown>;
    const keys = Object.keys(members).sort();
    return keys.map((key) => `${this.#getId(key)}:${this.#getId(members[key])}`).join();
  }
}
