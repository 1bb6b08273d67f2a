// A workload's report is `{ rows, targets, notes? }`. A row maps column headings to cells, and a
// target is `{ description, value, limit, unit? }`, met when the value is at most the limit.

const isMet = ({ value, limit }) => value <= limit;

function formatCell(cell = '') {
  if (typeof cell !== 'number') return cell;
  const digits = Math.abs(cell) >= 100 || Number.isInteger(cell) ? 0 : Math.abs(cell) >= 10 ? 1 : 3;
  return cell.toLocaleString('en', {
    minimumFractionDigits: digits,
    maximumFractionDigits: digits,
  });
}

function printTable(rows) {
  const headings = [...new Set(rows.flatMap(Object.keys))];
  const lines = [
    headings,
    ...rows.map((row) => headings.map((heading) => formatCell(row[heading]))),
  ];
  const widths = headings.map((_, column) => Math.max(...lines.map((line) => line[column].length)));
  const padCell = (cell, column) => cell[column === 0 ? 'padEnd' : 'padStart'](widths[column]);
  for (const line of lines) console.log(`  ${line.map(padCell).join('   ')}`.trimEnd());
}

function formatTarget(target, { quick }) {
  const { description, value, limit, unit = '×' } = target;
  const status = quick ? '-' : isMet(target) ? 'met' : 'MISSED';
  return `${status.padEnd(7)}${description}: ${formatCell(value)}${unit} (at most ${formatCell(limit)}${unit})`;
}

function printReport({ rows, targets, notes = [] }, flags) {
  printTable(rows);
  const lines = [...notes, ...targets.map((target) => formatTarget(target, flags))];
  if (lines.length > 0) console.log(`\n  ${lines.join('\n  ')}`);
}

function printSummary(targets, flags) {
  const duration = `${Math.round(process.uptime())} s`;
  if (flags.quick) return console.log(`\nA quick run evaluates no target. It took ${duration}.`);
  const missed = targets.filter((target) => !isMet(target));
  console.log(
    `\n${targets.length - missed.length} of ${targets.length} targets met, in ${duration}.`,
  );
  for (const target of missed)
    console.log(`  ${formatTarget(target, flags)} in ${target.workload}`);
}

module.exports = { printReport, printSummary };
