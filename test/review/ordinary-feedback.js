/** Feedback that quotes no test, one passage a line. A model wrote it, before the scan was run on it. */
const passages = (text) => text.trim().split("\n");

export const ORDINARY_FEEDBACK = {
  commonmark: passages(`
Tabs are not expanded to the next tab stop when they follow a list marker, so the content lands in the wrong block. This affects a few tests and is of medium severity.
Backslash escapes are honoured inside code spans, where the specification says they are literal. Many tests of this topic fail.
Named entities are decoded, but decimal and hexadecimal character references are passed through unchanged.
A thematic break is not recognised when spaces stand between its characters. Low severity; a few tests.
The closing sequence of an ATX heading is kept in the output when it is followed by trailing spaces.
Setext headings that span more than one line lose every line but the last.
Indented code blocks swallow the blank lines that follow them; the specification says that trailing blank lines are not included.
A fenced code block is closed by a shorter fence than the one that opened it. High severity, since the rest of the document is then misread.
The info string is not trimmed, and only its first word should become the class of the \`<code>\` element.
HTML blocks of the seventh kind interrupt a paragraph, which the specification forbids.
Link reference definitions are matched case-sensitively. Labels must be compared after Unicode case folding.
When a label is defined twice the last definition wins, but the first one should.
Leading spaces on the continuation lines of a paragraph reach the output.
Lazy continuation lines end a block quote instead of joining its last paragraph. Most tests of this topic fail.
The content offset of a list item is taken to be fixed, although it depends on the width of the marker.
Ordered lists always start at one: the \`start\` attribute is never written.
Tight and loose lists are confused, so \`<p>\` tags appear where they should not.
Changing the bullet character should start a new list, and does not.
Code spans strip all surrounding spaces; only one space on each side may go, and only if both are there.
Left-flanking and right-flanking delimiter runs are not told apart, which breaks emphasis inside words.
The rule of three for nested emphasis and strong emphasis is missing. This persists from your last submission.
Link destinations with balanced parentheses are cut at the first closing one.
Titles are not escaped, so a double quote inside one ends the attribute early.
Links may not contain other links, but your parser nests them.
The alt text of an image should be the plain text of its description, without markup.
Autolinks accept schemes of one character; the minimum is two.
Email autolinks lack the mailto prefix.
Raw inline HTML is escaped instead of being passed through. Most tests of this topic fail.
Two trailing spaces produce a hard line break at the end of a block, where none is allowed.
Soft line breaks are rendered as spaces rather than as line endings.
**Solved since last time:** fenced code blocks inside list items, and escaped punctuation in link titles.
**Regressed:** block quotes nested in lists were right in your previous submission and now lose a level.
The program crashes on deeply nested containers, probably by exhausting the stack. A few tests; high severity.
Running time grows quadratically with the number of unmatched brackets, and a few tests time out.
Percent-encoding is applied twice to destinations that are already encoded.
Non-ASCII punctuation is not treated as punctuation when deciding whether a delimiter can open or close.
The output lacks its final newline for documents that end in an HTML block.
Start with the block structure: the inline faults matter less until containers are parsed correctly.
I varied the indentation and the marker widths of failing cases to find where the behaviour changes.
An empty list item may not interrupt a paragraph, and an item can begin with at most one blank line.
`),
  gsm8k: passages(`
The solver adds every number in the question, whether or not it bears on what is asked. Most tests fail; high severity.
Percentages are applied to the wrong base when a price changes twice. A few tests.
Problems that need more than three steps are usually wrong, because intermediate results are dropped.
Numbers written as words are ignored, so quantities such as a dozen or a half go missing.
The final answer is printed with its unit, although the task asks for a bare number.
Thousands separators are read as the end of a number. Medium severity; a few tests.
Rates are inverted: the solver divides where it should multiply when converting between units of time.
It answers with an intermediate quantity instead of the one the question asks for. This happens in many tests.
Comparisons are read backwards, so the larger quantity is assigned to the wrong person.
Age problems that refer to the past or the future are solved as if they spoke of today.
Remainders are discarded where the context calls for rounding up, as when buying whole packs.
Profit is confused with revenue: costs are not subtracted.
Discounts are added to the price rather than taken off.
Weekly and daily amounts are mixed without conversion. Many tests of this kind fail.
Fractions of what is left are taken from the original amount instead.
Floating-point noise reaches the output, so whole numbers are printed with a long tail of decimals.
The program crashes when a question holds no digits at all. A few tests; high severity.
Irrelevant details in a question change the answer, which suggests matching on surface patterns.
**Solved since last time:** currency symbols no longer stop numbers from being read.
**Persists:** averages are computed over the wrong count of items.
**Regressed:** simple one-step subtraction was right before and is now sometimes negated.
Changing the names in a question changes the answer, though it should not.
I varied the quantities and the order of the sentences in failing problems to check that the fault is general.
Ratios are treated as differences, so shares do not sum to the whole.
Speed, distance and time problems fail when a journey has several legs.
Overtime and other tiered rates are charged at a single rate throughout.
The solver gives up on long questions and prints zero.
It should work out each person's share first and only then combine them to get the total.
When asked how many are left, it reports how many were used.
Simple interest is compounded, which overstates the result.
Minutes are treated as hundredths of an hour. Medium severity.
Work-rate problems add the times instead of the rates.
Negative intermediate values are clamped to zero, hiding losses.
The answer line is missing for a few tests because the program runs out of time while searching.
Area and perimeter are confused in the geometry word problems.
Multiplicative comparisons such as twice or three times are parsed as additions.
It does not calculate the total cost when several items have different prices.
Unknowns that need a small equation to be set up are almost never solved.
Your reasoning is usually sound for short problems; the errors are mostly in reading the question.
Fix the extraction of quantities first, since every other fault depends on it.
`),
};
