export const STYLE = `
:root {
  color-scheme: light dark;
  --page: #f6f7f9; --card: #fff; --line: #dde1e7; --text: #1a1f29; --soft: #5b6575;
  --accent: #2757d6; --good: #14753c; --bad: #bb2530; --warn: #8f5b00; --violet: #8b3fc7; --teal: #0b7a86;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0f1218; --card: #181c25; --line: #2c333f; --text: #e5e9f0; --soft: #97a1b2;
    --accent: #82a7ff; --good: #5bd08a; --bad: #ff8b90; --warn: #edb753; --violet: #cf9cff; --teal: #54d2df;
  }
}
* { box-sizing: border-box; }
body { margin: 0; background: var(--page); color: var(--text); font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere; }
a { color: var(--accent); text-decoration: none; }
a:hover { text-decoration: underline; }
h1 { font-size: 1.5rem; margin: 0; }
h2 { font-size: 1.05rem; margin: 0; }
h3 { font-size: .9rem; margin: 0; }
p { margin: 0; }
code, pre { font: 13px/1.45 ui-monospace, monospace; }
pre { margin: 0; padding: .6rem .75rem; max-height: 26rem; overflow: auto; white-space: pre-wrap; background: var(--page); border-radius: 6px; }
pre.from-end { display: flex; flex-direction: column-reverse; }
summary { cursor: pointer; }
.folds > details { padding-block: .6rem; border-top: 1px solid var(--line); }
.folds .stack { gap: .5rem; }
details[open] > summary { margin-bottom: .5rem; }

header { background: var(--card); border-bottom: 1px solid var(--line); }
nav, main { max-width: 72rem; margin: auto; padding: 0 1rem; }
nav { display: flex; flex-wrap: wrap; align-items: center; gap: 0 1.75rem; }
nav strong { padding-block: .75rem; font-size: 1.05rem; }
nav form { margin-left: auto; }
.tabs { display: flex; gap: 1.1rem; overflow-x: auto; white-space: nowrap; }
.tabs a { padding-block: .85rem .75rem; color: var(--soft); border-bottom: 2px solid transparent; outline-offset: -2px; }
.tabs a:hover { color: var(--text); text-decoration: none; }
.tabs a[aria-current] { color: var(--text); border-color: var(--accent); }
main { padding-block: 1.25rem 3rem; }
main, section, .stack { display: grid; grid-template-columns: minmax(0, 1fr); gap: 1rem; align-content: start; }
section { gap: .75rem; padding: 1rem; background: var(--card); border: 1px solid var(--line); border-radius: 10px; }
.columns { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 25rem), 1fr)); gap: 1rem; }
.with-margin { display: grid; grid-template-columns: minmax(0, 1fr); gap: 1rem; }
@media (min-width: 56rem) { .with-margin { grid-template-columns: minmax(0, 1fr) 20rem; } }
.thirds { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 15rem), 1fr)); gap: .75rem; }
.beside { display: flex; flex-wrap: wrap; gap: 1rem 2rem; }
.beside > .stack { flex: 1 1 22rem; min-width: 0; gap: .5rem; }
.row { display: flex; flex-wrap: wrap; align-items: baseline; gap: .25rem .75rem; }
.soft, th, dt { color: var(--soft); }
.narrow { max-width: 26rem; margin: 12vh auto; }
input, select, button { font: inherit; color: inherit; padding: .4rem .75rem; background: var(--page); border: 1px solid var(--line); border-radius: 6px; }
button { cursor: pointer; font-weight: 500; }
main button:hover { border-color: var(--accent); }
main form :is(input, select, button) { height: 2.4rem; }
.filters { display: grid; grid-template-columns: repeat(auto-fit, minmax(8.5rem, 1fr)); align-items: end; gap: .75rem; }
.filters label { display: grid; font-size: .8rem; color: var(--soft); }
.filters :is(input, select, button) { width: 100%; height: 2.4rem; font-size: .9rem; color: var(--text); }
nav button { font-weight: 400; padding: 0; border: 0; background: none; color: var(--soft); }

dl { display: flex; flex-wrap: wrap; align-items: end; gap: .75rem 1.25rem; margin: 0; }
dl > div { min-width: 8rem; }
@media (min-width: 56rem) { main > section > dl { column-gap: 2.5rem; } }
dt, th { font-size: .8rem; font-weight: 500; }
dd { margin: 0; font-size: 1.1rem; font-weight: 600; }
.scroll { overflow-x: auto; }
tbody tr:hover { background: color-mix(in srgb, var(--accent) 6%, transparent); }
.percent { margin-left: .3rem; }
dd .percent { display: none; }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .35rem .9rem .35rem 0; text-align: left; vertical-align: baseline; white-space: nowrap; }
td { border-top: 1px solid var(--line); }
.prose { display: block; min-width: 11rem; white-space: pre-wrap; }
.wrap { display: inline-grid; width: max-content; max-width: min(12rem, 40vw); white-space: normal; }
code.wrap { max-width: min(19rem, 45vw); }

.good { color: var(--good); } .bad { color: var(--bad); } .warn { color: var(--warn); } .busy { color: var(--accent); }
.badge, ins, del, .notice { background: color-mix(in srgb, currentColor 12%, transparent); }
.badge { padding: .05rem .55rem; font-size: .8rem; font-weight: 600; white-space: nowrap; border-radius: 1rem; }
.notice { padding: .7rem 1rem; border-radius: 10px; white-space: pre-wrap; }
ins { color: var(--good); text-decoration: none; }
del { color: var(--bad); text-decoration: none; }

svg { display: block; max-width: 100%; font-size: 11px; fill: currentColor; }
svg .wire { fill: none; stroke: currentColor; stroke-width: 1.25; }
svg .plot { fill: none; stroke: currentColor; stroke-width: 2; }
svg .dashed { stroke-dasharray: 4 4; }
svg .faint { color: var(--line); }
svg .box { fill: color-mix(in srgb, currentColor 9%, var(--card)); stroke: currentColor; }
svg .name { fill: var(--text); font-size: 13px; }
.bar { display: inline-block; width: 72px; height: 8px; margin-right: .5rem; border-radius: 4px; background: var(--line); }
.bar.wide { width: min(26vw, 22rem); }
.scroll svg { max-width: none; }
.chart { padding-left: 3.25rem; }
.series-0 { color: var(--accent); } .series-1 { color: var(--warn); } .series-2 { color: var(--good); }
.series-3 { color: var(--violet); } .series-4 { color: var(--bad); } .series-5 { color: var(--teal); }
.chart a:hover { text-decoration: none; }
.clipped, th a { display: inline-block; max-width: min(16rem, 24vw); overflow: hidden; text-overflow: ellipsis; vertical-align: bottom; }
th a { color: inherit; }
th:has(a)::after { content: " ↕"; opacity: .5; }
th[aria-sort] { color: var(--text); }
th[aria-sort]::after { opacity: 1; }
th[aria-sort=ascending]::after { content: " ↑"; }
th[aria-sort=descending]::after { content: " ↓"; }
form.row > * { max-width: 100%; }
form.row select { width: 9.5rem; }
.banner { position: sticky; top: 0; z-index: 1; padding: .6rem 1rem; text-align: center; background: var(--card); border-bottom: 2px solid; }
body:not(.stale) .while-stale, .stale .while-fresh { display: none; }
.stale main { opacity: .6; }
.chart svg { overflow: visible; font-size: 12px; }
th::first-letter { text-transform: uppercase; }
@media (max-width: 40rem) {
  nav strong { flex: 1 0 60%; padding-bottom: 0; }
  nav form { padding-top: .75rem; }
  .tabs { order: 1; flex: 1 0 100%; flex-wrap: wrap; gap: 0 1rem; }
  .tabs a { padding-block: .35rem; }
  main { padding-inline: .5rem; }
  section { padding: .75rem; }
  th, td { padding-right: .6rem; font-size: .85rem; }
  /* A shade at the edge, which the card's colour covers once nothing more lies that way. */
  .scroll {
    background: linear-gradient(to left, var(--card) 1rem, transparent) right / 2rem 100% no-repeat local,
      linear-gradient(to left, var(--line), transparent) right / .9rem 100% no-repeat scroll;
  }
  small.left { display: block; }
  form.row > * { flex: 1 1 auto; }
  td .bar, .percent, .timeline tr > :is(:first-child, :nth-child(3)) { display: none; }
}
`;
