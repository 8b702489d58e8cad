/** A step's transcript as people read it. */
import { type Block, eventOf } from "./stream.js";

export interface Message {
  from: string;
  text: string;
}

export const messagesOf = (transcript: string): Message[] =>
  transcript.split("\n").flatMap((line): Message[] => {
    const { type, message } = eventOf(line);
    if (type === undefined || type === "command") return line.trim() ? [{ from: "Printed", text: line }] : [];
    return message?.content.flatMap((block) => messageOf(type, block)) ?? [];
  });

export const transcriptText = (transcript: string): string =>
  messagesOf(transcript)
    .map(({ from, text }) => `${from}:\n${text}`)
    .join("\n\n");

function messageOf(speaker: string, block: Block): Message[] {
  const { type, name, input, content = "", is_error, text } = block;
  if (type === "tool_use") return [{ from: `Calls ${name}`, text: JSON.stringify(input, null, 2) }];
  if (type !== "tool_result")
    return text ? [{ from: speaker === "assistant" ? "Says" : "Is told", text }] : [];
  return [{ from: is_error ? "The tool refuses" : "The tool answers", text: content }];
}
