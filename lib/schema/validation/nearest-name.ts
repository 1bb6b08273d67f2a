const MAX_COMPARED_LENGTH = 64;
const MIN_AFFIX_LENGTH = 3;

const normalizeName = (name: string): string =>
  name
    .slice(0, MAX_COMPARED_LENGTH)
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]/gu, '');

/** The optimal string alignment distance: Levenshtein's, with a transposition as one edit. */
function getEditDistance(left: string, right: string): number {
  const rows = [Array.from({ length: right.length + 1 }, (_, index) => index)];
  for (let i = 1; i <= left.length; i++) {
    const row = [i];
    const previous = rows[i - 1]!;
    for (let j = 1; j <= right.length; j++) {
      const substitution = previous[j - 1]! + Number(left[i - 1] !== right[j - 1]);
      const isTransposed = i > 1 && left[i - 1] === right[j - 2] && left[i - 2] === right[j - 1];
      const transposition = isTransposed ? rows[i - 2]![j - 2]! + 1 : Infinity;
      row[j] = Math.min(previous[j]! + 1, row[j - 1]! + 1, substitution, transposition);
    }
    rows.push(row);
  }
  return rows.at(-1)!.at(-1)!;
}

/** `Infinity` unless the names differ by a few edits, or one contains the other. */
function getNameDistance(unknownName: string, knownName: string): number {
  const maxDistance = Math.min(3, Math.floor(unknownName.length / 3));
  const lengthDifference = Math.abs(unknownName.length - knownName.length);
  const distance =
    lengthDifference > maxDistance ? Infinity : getEditDistance(unknownName, knownName);
  if (distance <= maxDistance) return distance;
  const isContained =
    Math.min(unknownName.length, knownName.length) >= MIN_AFFIX_LENGTH &&
    (knownName.includes(unknownName) || unknownName.includes(knownName));
  return isContained ? maxDistance + lengthDifference : Infinity;
}

/** The one of `knownNames` that `name` most likely misspells, ignoring letter case and separators. */
export function findNearestName(name: string, knownNames: Iterable<string>): string | undefined {
  const normalizedName = normalizeName(name);
  let nearest: { name?: string; distance: number } = { distance: Infinity };
  for (const knownName of knownNames) {
    const distance = getNameDistance(normalizedName, normalizeName(knownName));
    if (distance < nearest.distance) nearest = { name: knownName, distance };
  }
  return nearest.name;
}
