export const code = (text: string): string => `\`${text}\``;

export const markdownTable = (headings: string[], rows: string[][]): string =>
  [headings, headings.map(() => "---"), ...rows]
    .map((cells) => cells.map((cell) => cell.replaceAll("|", "\\|").replaceAll("\n", " ")))
    .map((cells) => `| ${cells.join(" | ")} |`)
    .join("\n");
