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

const words = (text) =>
  text
    .replace(/['’‘`´ʼʻ]/g, "")
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[\p{M}\p{Cf}]/gu, "")
    .replace(/./gu, (letter) => SPELLINGS[letter] ?? letter)
    .split(/[\s\p{P}]+/u);

/** A test of whether a text has every word that was typed. */
export function matching(typed) {
  const wanted = words(typed);
  return (text) => {
    const letters = words(text).join("");
    return wanted.every((word) => letters.includes(word));
  };
}

export const searchBox = (value, onSearch) =>
  field(
    "Search",
    h("input", { type: "search", value, dir: "auto", oninput: ({ target }) => onSearch(target.value) }),
  );
