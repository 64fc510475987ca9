// Chinese has no spaces between its words, so only letters of these scripts carry a name on.
const NAME_LETTER = "[\\p{sc=Latin}\\p{sc=Greek}\\p{sc=Cyrillic}\\d_]";
const isNameLetter = (letter) => new RegExp(NAME_LETTER, "u").test(letter);

function wordPattern(word, matchesParts) {
  const before = !matchesParts && isNameLetter(word[0]) ? `(?<!${NAME_LETTER})` : "";
  const after = !matchesParts && isNameLetter(word.at(-1)) ? `(?!${NAME_LETTER})` : "";
  return new RegExp(before + word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&") + after, "iu");
}

// A test of whether a text has every word of the query. Mul is not in Matmul, unless parts match.
function searcher(query, matchesParts) {
  const patterns = query.split(/\s+/).filter(Boolean).map((word) => wordPattern(word, matchesParts));
  return (text) => patterns.every((pattern) => pattern.test(text));
}
