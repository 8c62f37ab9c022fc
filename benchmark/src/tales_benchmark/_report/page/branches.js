// Branches: the way between one and its parent, and the command that starts another.

const parentOf = (episode) => episodes.find((other) => `${other.run.id}/${other.key}` === episode.parent);

/** For a transcript's heading. Each link opens the two at the last step that they share. */
function branchLinksOf(episode) {
  const beside = (left, right, text) => element("a", { className: "attempt", href: linkTo({ left, right, step: right.inherited }) }, text);
  const parent = parentOf(episode);
  const branches = episodes.filter((other) => other.parent === `${episode.run.id}/${episode.key}`);
  return [
    parent && beside(parent, episode, `Beside its parent, ${nameOf(parent)}, from step ${episode.inherited}`),
    episode.inherited && !parent && element("p", { className: "hint" }, "Its parent is not in this report."),
    ...branches.map((branch) => beside(episode, branch, `Beside its branch, ${nameOf(branch)}, from step ${branch.inherited}`)),
  ];
}

function branchCommandsOf({ episode, steps }, row) {
  const step = Math.min(row, steps.length - 2);
  const title = element("h3", {}, badge(episode.run), ` ${nameOf(episode)}`);
  const { won, lost, ended, restart } = steps[step];
  if (!step || ((won || lost || ended) && !restart)) {
    return [title, element("p", {}, step ? "The game is over here. Go to an earlier step." : "Nothing has been played yet. Go to a later step.")];
  }
  const more = episode.limit && step >= episode.limit ? ` --nb-steps ${step + episode.limit}` : "";
  const flags = `--continue-from ${episode.quotedPath} --at-step ${step}${more}`;
  const command = (who, words) => element("div", { className: "message" }, element("b", {}, who), element("pre", { className: "shell" }, `tales ${words} ${flags}`));
  return [title, command(`An agent takes over after step ${step}`, "run AGENT"), command("You take over", "play")];
}

function showBranchCommands() {
  closeMenus();
  byId("branch-body").replaceChildren(...reading.sides.flatMap((side) => branchCommandsOf(side, here().step)));
  byId("branch").showModal();
}
