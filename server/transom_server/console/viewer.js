// The dark pane that shows a shaded face, or says why there is none.

import { h, say } from "./dom.js";
import { icon } from "./icons.js";
import { metres } from "./words.js";

export function viewer() {
  const picture = h("img", { alt: "The shape of the face in view" });
  const [caption, source] = [h("figcaption"), h("span.source")];
  const element = h("figure.viewer", {}, icon("head"), picture, source, caption);

  function present(state, words, origin, portrait) {
    element.dataset.state = state;
    say(caption, words);
    say(source, origin);
    if (portrait) picture.src = portrait;
    else picture.removeAttribute("src");
  }

  return {
    element,
    rest: (words) => present("resting", words, ""),
    still: (portrait) => present("face", "", "", portrait),
    show({ portrait, advice, distance_mm, replayed }) {
      const origin = replayed ? "Replay" : "Live";
      present(portrait ? "face" : "advice", advice ?? metres(distance_mm), origin, portrait);
    },
  };
}
