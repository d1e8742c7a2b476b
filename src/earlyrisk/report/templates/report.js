const box = document.getElementById("prevalence");
function update() {
  const at = box.valueAsNumber / 100, valid = at > 0 && at < 1;
  const percent = (share) => (100 * share).toFixed(1) + "%";
  document.getElementById("hint").hidden = valid;
  for (const row of document.querySelectorAll("[data-rates]")) {
    const pairs = JSON.parse(row.dataset.rates), [found, wrong] = pairs[0];
    const [share, low, high] = pairs.map(([hit, miss]) => at * hit / (at * hit + (1 - at) * miss));
    const texts = [
      found + wrong ? percent(share) : "no alerts",
      found + wrong ? `[${percent(low)}, ${percent(high)}]` : "",
      ...[at * found, (1 - at) * wrong].map((rate) => (1000 * rate).toFixed(1)),
    ];
    row.querySelectorAll("output").forEach((cell, n) => cell.value = valid ? texts[n] : "");
  }
}
box.addEventListener("input", update);
update();
document.getElementById("calculator").hidden = false;
