import { findErrors, findWarnings } from './check-rules';
import type { Command } from './command';
import { formatCount, formatJson } from './format';
import { compareSnapshot, writeSnapshot } from './snapshot';

/** `check`: prints the errors and warnings of the endpoint's configuration. Fails on an error. */
export const runCheck: Command = async (loadedApp, { principal, snapshot, json }) => {
  const inspection = await loadedApp.endpoint.inspect();
  const tools = inspection.tools.map(({ operation }) => operation);
  const errors = findErrors(inspection, loadedApp.endpoint);
  // With an error, the snapshot would record a tool as removed that is only withheld.
  const isWritten = snapshot?.update === true && errors.length === 0;
  if (isWritten) writeSnapshot(snapshot.file, inspection);
  else if (snapshot && !snapshot.update) errors.push(...compareSnapshot(snapshot.file, inspection));
  const warnings = findWarnings(inspection, loadedApp);
  const decisions = principal && (await loadedApp.endpoint.authorizeAll(tools, principal));
  const permittedCount = decisions?.filter(Boolean).length;
  const failed = errors.length > 0;
  if (json) {
    const report = { tools: tools.length, permitted: permittedCount, errors, warnings };
    return { text: formatJson(report), failed };
  }

  const totals = [
    formatCount(tools.length, 'tool') + (decisions ? ` (${permittedCount} permitted)` : ''),
    formatCount(errors.length, 'error'),
    formatCount(warnings.length, 'warning'),
  ];
  const paragraphs = [
    ...errors.map(({ code, message }) => `error ${code}\n  ${message}`),
    ...warnings.map(({ code, message }) => `warning ${code}\n  ${message}`),
    `${totals.join(', ')}.`,
    ...(snapshot?.update ? [`${isWritten ? 'Wrote' : 'Did not write'} ${snapshot.file}.`] : []),
  ];
  return { text: paragraphs.join('\n\n'), failed };
};
