// Chinese has no spaces between its words, so only letters of these scripts carry a name on.
const NAME_LETTER = "[\\p{sc=Latin}\\p{sc=Greek}\\p{sc=Cyrillic}\\d_]";
const isNameLetter = (letter) => new RegExp(NAME_LETTER, "u").test(letter);

// A file's name runs on through more: train.py is not in pre-train.py, nor in 预train.py.
const FILE_LETTER = "[\\p{L}\\d_.\\-]";
const FILE_NAME = /^[\p{L}\d_].*\.py(:\d+)?$/u;

function wordPattern(word, matchesParts) {
  let pattern = word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
  if (matchesParts) return new RegExp(pattern, "iu");
  if (FILE_NAME.test(word)) pattern = `(?<!${FILE_LETTER})${pattern}`;
  else if (isNameLetter(word[0])) pattern = `(?<!${NAME_LETTER})${pattern}`;
  if (isNameLetter(word.at(-1))) pattern += `(?!${NAME_LETTER})`;
  return new RegExp(pattern, "iu");
}

// A test of whether a text has every word of the query. Mul is not in Matmul, unless parts match.
function searcher(query, matchesParts) {
  const patterns = query.split(/\s+/).filter(Boolean).map((word) => wordPattern(word, matchesParts));
  return (text) => patterns.every((pattern) => pattern.test(text));
}
