const SMALL_BRANCH = 16; // rows

// Parameters as a tree of modules: what trains, and after it one branch for the frozen part of each model.
// A branch has `children`; `rows` are all the parameters below it.
export function moduleTree(rows, prefix) {
  const bases = [...new Set(rows.map((row) => row.base))].filter(Boolean).map((name) => {
    const members = rows.filter((row) => row.base === name);
    const children = branchesOf(members, prefix, name);
    return { name, key: `frozen ${name}`, isBase: true, rows: members, children: children.length === 1 && children[0].children || children };
  });
  const others = rows.filter((row) => !row.base);
  const isFrozen = (row) => row.status === "frozen";
  return [...branchesOf([...others.filter((row) => !isFrozen(row)), ...others.filter(isFrozen)], prefix, ""), ...bases];
}

function branchesOf(rows, prefix, base) {
  const root = { name: "", children: [], rows: [] };
  const branches = new Map();
  for (const row of rows) {
    let [branch, name] = [root, ""];
    for (const piece of row.module ? row.module.split(".") : []) {
      name = name ? `${name}.${piece}` : piece;
      if (prefix.startsWith(`${name}.`)) continue;
      if (!branches.has(name)) {
        branches.set(name, { name, key: `${base} ${name}`, children: [], rows: [] });
        branch.children.push(branches.get(name));
      }
      branch = branches.get(name);
      branch.rows.push(row);
    }
    branch.children.push(row);
  }
  return skipLoneBranches(root.children);
}

function skipLoneBranches(entries) {
  return entries.map((entry) => {
    if (!entry.children) return entry;
    const children = skipLoneBranches(entry.children);
    return children.length === 1 ? children[0] : { ...entry, children };
  });
}

// The branches to show open at first: the way to the first wanted row or else into the largest part that trains, and then
// whole levels while they fit.
export function branchesToOpen(entries, isWanted, room) {
  const open = new Set();
  const add = (branch) => {
    if (!open.has(branch.key)) room -= branch.children.length;
    open.add(branch.key);
  };
  const trainable = entries.filter((entry) => !entry.isBase);
  const wantedIn = (level) => level.find((entry) => entry.rows?.some(isWanted));
  const openAll = (branch) => {
    add(branch);
    branch.children.filter((entry) => entry.children).forEach(openAll);
  };
  if (wantedIn(entries)) for (let branch = wantedIn(entries); branch; branch = wantedIn(branch.children)) add(branch);
  else {
    const largest = (level) => level.filter((entry) => entry.children).sort((a, b) => b.rows.length - a.rows.length)[0];
    let branch = largest(trainable);
    for (; branch?.rows.length > SMALL_BRANCH; branch = largest(branch.children)) add(branch);
    if (branch) openAll(branch);
  }
  room -= entries.length;
  for (let level = trainable; level.length; ) {
    const branches = level.filter((entry) => entry.children);
    const closed = branches.filter((branch) => !open.has(branch.key));
    if (branches.length > 1 && closed.flatMap((branch) => branch.children).length > room) break;
    branches.forEach(add);
    level = branches.flatMap((branch) => branch.children);
  }
  return open;
}

export const visibleEntries = (entries, isOpen, depth = 0, parent = "") =>
  entries.flatMap((entry) => [
    { entry, depth, parent },
    ...(entry.children && isOpen(entry) ? visibleEntries(entry.children, isOpen, depth + 1, entry.isBase && !entry.rows[0].name.startsWith(entry.name) ? "" : entry.name) : []),
  ]);
