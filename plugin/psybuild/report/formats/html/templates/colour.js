// Colours Fortran in the browser, which spares the report a tag for every word of a whole model.
const KEYWORDS = `allocatable allocate associate block call case character class common complex concurrent contains
  contiguous continue cycle data deallocate default dimension do double elemental else elseif elsewhere end enddo endif exit
  external forall function go goto if implicit in inout integer intent interface logical module none only optional out
  parameter pointer precision print private procedure program public pure read real recursive result return save select
  stop submodule subroutine target then to type use where while write`.split(/\s+/);
// The name of each group is its class.
const TOKEN = new RegExp(
  String.raw`(?<d>^\s*(?:#|!\w{0,3}\$(?!\s)).*|^\s*!\$)|(?<c>!.*)|(?<s>'[^']*'|"[^"]*")` +
    String.raw`|(?<k>\b(?:${KEYWORDS.join("|")})\b|\.[a-z]+\.)|(?<n>\b\d+(?:\.\d*(?![a-z]{2}))?(?:[ed][-+]?\d+)?(?:_\w+)?)`,
  "gi",
);
const FIXED_COMMENT = /(?<d>^[c*]\w{0,3}\$.*)|(?<c>^[c*].*)/gi;

function colour(cell, isFixedForm) {
  const text = cell.textContent;
  const pieces = [];
  let end = 0;
  for (const token of text.matchAll(isFixedForm && /^[c*]/i.test(text) ? FIXED_COMMENT : TOKEN)) {
    const className = Object.keys(token.groups).find((name) => token.groups[name]);
    pieces.push(text.slice(end, token.index), Object.assign(document.createElement("i"), { className, textContent: token[0] }));
    end = token.index + token[0].length;
  }
  if (pieces.length) cell.replaceChildren(...pieces, text.slice(end));
}
