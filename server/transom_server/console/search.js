// Finds names as people type them: in any order, and without accents, apostrophes or special letters.

import { h } from "./dom.js";
import { field } from "./parts/controls.js";

// Letters that Unicode does not decompose.
const SPELLINGS = {
  ß: "ss",
  æ: "ae",
  œ: "oe",
  ø: "o",
  ł: "l",
  đ: "d",
  ð: "d",
  þ: "th",
  ħ: "h",
  ı: "i",
  ς: "σ",
};

// How those letters are written on a keyboard that lacks them.
const TRANSCRIPTIONS = { ä: "ae", ö: "oe", ü: "ue", å: "aa", ø: "oe" };

const words = (text) =>
  text
    .replace(/['’‘`´ʼʻ]/g, "")
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[\p{M}\p{Cf}]/gu, "")
    .replace(/\P{ASCII}/gu, (letter) => SPELLINGS[letter] ?? letter)
    .split(/[\s\p{P}]+/u);

/** The words of Müller, as Muller and as Mueller. */
const spellings = (text) => [
  words(text),
  words(text.normalize().replace(/[äöüåø]/giu, (letter) => TRANSCRIPTIONS[letter.toLowerCase()])),
];

/** A test of whether a text has every word that was typed. */
export function matching(typed) {
  if (!typed) return () => true;
  const [plain, transcribed] = spellings(typed);
  return (text) => {
    const letters = spellings(text)
      .map((each) => each.join(""))
      .join(" ");
    return plain.every((word, at) => letters.includes(word) || letters.includes(transcribed[at]));
  };
}

export const searchBox = (value, onSearch) =>
  field(
    "Search",
    h("input", {
      type: "search",
      value,
      dir: "auto",
      oninput: ({ target }) => onSearch(target.value),
      onkeydown: (event) => event.key === "Enter" && event.preventDefault(), // It would send the form around it.
    }),
  );
