import type MiniSearch from 'minisearch';
import type { SearchOptions } from 'minisearch';
import { lazy } from '../lazy';
import { withTimeSlice } from '../time-slice';
import type { Operation } from './operation';

/** `'write'` is the action of a verb from the API's own domain, as in "refund an order". */
type Action = 'create' | 'read' | 'update' | 'delete' | 'write';

/** How well one tool matches some words of a query, and with which of its terms. */
interface Match {
  score: number;
  readonly terms: string[];
}

/** A tool, with what ranking needs besides the text index. */
interface IndexedTool {
  readonly tool: Operation;
  readonly actions: ReadonlySet<Action>;
  readonly returnsList: boolean;
  /** The terms of its name and path that are not verbs. A query that has them all is about it. */
  readonly subjectTerms: readonly string[];
}

const loadStemmer = lazy(() => require('porter2') as typeof import('porter2'));
const toWordSet = (words: string): Set<string> => new Set(words.split(' '));

const WORD_BOUNDARY = /[^\p{L}\p{N}]+|(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/u;
const STOP_WORDS = toWordSet(
  'a an the of to in on at for from by with into onto about as and or is are was were be been do does ' +
    'did has have had can could would should will it its this that these those there their them they ' +
    'please want need so some one given specific particular existing single certain s up out off details info information',
);
const DETERMINERS = toWordSet('a an the my our this that all some someone');
const PHRASAL_VERBS = new Map([
  ['set up', 'create'],
  ['sign up', 'create'],
  ['get rid', 'delete'],
]);
const LIST_WORDS = toWordSet('list index all every which who many search browse enumerate');
const FIRST_PERSON_WORDS = toWordSet('i me my mine myself am our we us');
const CURRENT_USER_WORDS = ['me', 'my', 'current', 'authenticated', 'self', 'your'];

const ACTION_BY_VERB = new Map(
  Object.entries({
    create:
      'create add new make open start post submit register upload insert write send invite file',
    read:
      'get list index show view fetch find see look retrieve read display check search download browse ' +
      'tell give describe inspect query lookup what which who when where how is are does did has',
    update:
      'update edit change modify rename set patch put replace alter adjust move correct fix mark ' +
      'turn switch close reopen',
    delete:
      'delete remove erase destroy drop purge discard clear wipe revoke unset kick trash take',
  }).flatMap(([action, verbs]) => verbs.split(' ').map((verb) => [verb, action as Action])),
);
const ACTIONS_BY_METHOD: Record<string, readonly Action[]> = {
  GET: ['read'],
  HEAD: ['read'],
  POST: ['create'],
  PUT: ['update'],
  PATCH: ['update'],
  DELETE: ['delete'],
};

// These weights were tuned on Gitea's API. docs/benchmarks.md has the results on other documents.
const FIELD_BOOSTS = { name: 2, summary: 2, path: 1.5, tags: 0.7, details: 0.4, args: 0.4 };
const VERB_WEIGHT = 0.4;
const INEXACT_WEIGHT = 0.8;
const SAME_ACTION_FACTOR = 1.8;
const SAME_CARDINALITY_FACTOR = 1.2;
const MIN_PREFIX_LENGTH = 3;
const MIN_SUFFIX_LENGTH = 4;
/** One tool is indexed too quickly to count against the time slice. */
const TOOLS_PER_BATCH = 50;

const splitWords = (text: string): string[] =>
  text.split(WORD_BOUNDARY).flatMap((word) => (word ? word.toLowerCase() : []));

/** Ranks tools for a task in everyday words: BM25 on stems, weighted by the action that it names. */
export class SearchIndex {
  readonly #index: MiniSearch;
  readonly #tools: IndexedTool[] = [];
  readonly #stemsByWord = new Map<string, string>();

  /** Indexes `tools` over several turns of the event loop, since that derives every input schema. */
  static async create(tools: readonly Operation[]): Promise<SearchIndex> {
    const index = new SearchIndex();
    const addBatch = withTimeSlice((batch: readonly Operation[]) => {
      for (const tool of batch) index.#tools.push(index.#addTool(tool, index.#tools.length));
    });
    for (let start = 0; start < tools.length; start += TOOLS_PER_BATCH) {
      await addBatch(tools.slice(start, start + TOOLS_PER_BATCH));
    }
    return index;
  }

  private constructor() {
    const Index = require('minisearch') as typeof MiniSearch;
    this.#index = new Index({
      fields: Object.keys(FIELD_BOOSTS),
      tokenize: (text) => this.#toTerms(text),
      processTerm: (term) => term,
      searchOptions: { boost: FIELD_BOOSTS, tokenize: (term) => [term] },
    });
  }

  /** The tools that match any word of `query`, best first. */
  search(query: string): Operation[] {
    const words = splitWords(query);
    const phrasalVerb = PHRASAL_VERBS.get(words.slice(0, 2).join(' '));
    if (phrasalVerb) words.splice(0, 2, phrasalVerb);
    // In "show me the orders", the word does not refer to the caller's own data.
    if (words[1] === 'me' || words[1] === 'us') words.splice(1, 1);
    const isImperative = DETERMINERS.has(words[1] ?? '');
    const verb = isImperative ? words[0]! : words.find((word) => ACTION_BY_VERB.has(word));
    const action = verb === undefined ? undefined : (ACTION_BY_VERB.get(verb) ?? 'write');
    const expectsList = words.some((word) => LIST_WORDS.has(word)) || hasPluralObject(words);

    const matches = new Map<number, Match>();
    for (const word of new Set(words).difference(STOP_WORDS)) {
      // The API has its own word for an everyday verb, so the action counts more than the word.
      const isEverydayVerb = (word === verb && action !== 'write') || word === 'new';
      for (const [id, { score, terms }] of this.#searchWord(word)) {
        const match = matches.getOrInsert(id, { score: 0, terms: [] });
        match.score += isEverydayVerb ? score * VERB_WEIGHT : score;
        match.terms.push(...terms);
      }
    }

    const ranked = [...matches].map(([id, { score, terms }]) => {
      const { tool, actions, returnsList, subjectTerms } = this.#tools[id]!;
      // Of `/orders` and `/orders/:id/refunds`, a query about orders alone means the first.
      const unmatchedCount = subjectTerms.filter((term) => !terms.includes(term)).length;
      score /= 1 + unmatchedCount / 4;
      if (action && actions.has(action)) score *= SAME_ACTION_FACTOR;
      if (action === 'read' && returnsList === expectsList) score *= SAME_CARDINALITY_FACTOR;
      return { tool, score };
    });
    return ranked.sort((a, b) => b.score - a.score).map(({ tool }) => tool);
  }

  #addTool(tool: Operation, id: number): IndexedTool {
    const { name, title = '', description, tags = [], annotations } = tool.options;
    const [summary = '', ...details] = description.split(/\n|(?<=[.!?])\s/);
    const path = tool.path?.replace(/[:*]"?[\w-]+"?/g, '') ?? '';
    const nameWords = [...new Set(splitWords(`${name} ${tool.operationId ?? ''}`))];
    this.#index.add({
      id,
      name: nameWords.join(' '),
      summary: `${title} ${summary}`,
      path,
      tags: tags.join(' '),
      details: details.join(' '),
      args: Object.keys(tool.getInput().schema.properties ?? {}).join(' '),
    });

    // An API may update through POST, or create through PUT, so the tool's own verb counts too.
    const summaryVerb = splitWords(summary)[0] ?? '';
    const verbs = [
      summaryVerb,
      ...nameWords.filter((word) => ACTION_BY_VERB.has(word)).slice(0, 1),
    ];
    const statedActions = verbs.flatMap((word) => this.#getAction(word) ?? []);
    const methodActions = annotations?.readOnlyHint
      ? (['read'] as const)
      : (ACTIONS_BY_METHOD[tool.method ?? ''] ?? []);
    const subjectWords = [...nameWords, ...splitWords(path)].filter(
      (it) => !ACTION_BY_VERB.has(it),
    );
    const actions = new Set<Action>([...methodActions, ...statedActions]);
    if (!actions.has('read')) actions.add('write');
    return {
      tool,
      actions,
      returnsList:
        [summaryVerb, ...nameWords].some((word) => LIST_WORDS.has(word)) ||
        hasPluralObject(
          splitWords(
            tool.path
              ?.split('/')
              .at(-1)
              ?.replace(/^[:*].*/, '') ?? name,
          ),
        ),
      subjectTerms: [...new Set(this.#toTerms(subjectWords.join(' ')))],
    };
  }

  /** Descriptions often have the third person, as in "Creates an order". */
  #getAction(word: string): Action | undefined {
    return ACTION_BY_VERB.get(word) ?? ACTION_BY_VERB.get(word.replace(/s$/, ''));
  }

  /** Scores the tools that have any form of `word`, as if all its forms were one term. */
  #searchWord(word: string): Map<number, Match> {
    const matches = new Map<number, Match>();
    const addForm = (term: string, weight: number, options?: SearchOptions): void => {
      const hits = this.#index.search(term, options);
      for (const { id, score, terms } of hits) {
        const match = matches.getOrInsert(id as number, { score: 0, terms: [] });
        // Dividing by the best score removes this form's own inverse document frequency.
        match.score = Math.max(match.score, (weight * score) / hits[0]!.score);
        match.terms.push(...terms);
      }
    };

    if (FIRST_PERSON_WORDS.has(word)) {
      for (const synonym of CURRENT_USER_WORDS) addForm(this.#getStem(synonym), INEXACT_WEIGHT);
    } else {
      const stem = loadStemmer().stem(word);
      addForm(stem, 1, { prefix: stem.length >= MIN_PREFIX_LENGTH });
      // Paths and names abbreviate: "repository" is "repos", and "webhook" is "hooks".
      const options = { fields: ['name', 'path', 'tags'] };
      for (let length = MIN_PREFIX_LENGTH; length < stem.length - 1; length++) {
        addForm(stem.slice(0, length), INEXACT_WEIGHT, options);
        if (length >= MIN_SUFFIX_LENGTH) addForm(stem.slice(-length), INEXACT_WEIGHT, options);
      }
      if (matches.size === 0 && stem.length > MIN_SUFFIX_LENGTH) addForm(stem, 1, { fuzzy: 0.2 });
    }
    const inverseFrequency = Math.log(1 + this.#tools.length / matches.size);
    for (const match of matches.values()) match.score *= inverseFrequency;
    return matches;
  }

  #toTerms(text: string): string[] {
    return splitWords(text).flatMap((word) => (STOP_WORDS.has(word) ? [] : this.#getStem(word)));
  }

  #getStem(word: string): string {
    return this.#stemsByWord.getOrInsertComputed(word, loadStemmer().stem);
  }
}

/** Whether a noun before the first preposition is a plural, as in "show the comments on an issue". */
function hasPluralObject(words: readonly string[]): boolean {
  const end = words.findIndex((word) => /^(?:of|on|in|for|from|by|with|to)$/.test(word));
  return words
    .slice(0, end === -1 ? undefined : end)
    .some((word) => /[^isu]s$/.test(word) && !STOP_WORDS.has(word));
}
