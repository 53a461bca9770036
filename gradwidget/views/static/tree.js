// Parameters as a tree of modules. A branch has `children`; `rows` are all the parameters below it.
export function moduleTree(rows) {
  const root = { name: "", children: [], rows: [] };
  const branches = new Map();
  for (const row of rows) {
    let branch = root;
    for (const piece of row.module ? row.module.split(".") : []) {
      const name = branch.name ? `${branch.name}.${piece}` : piece;
      if (!branches.has(name)) {
        branches.set(name, { name, children: [], rows: [] });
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
    return children.length === 1 && children[0].children ? children[0] : { ...entry, children };
  });
}

// The branches to show open at first: the way to the first wanted row, then whole levels while they fit.
export function branchesToOpen(entries, isWanted, room) {
  const open = new Set();
  const add = (branch) => {
    if (!open.has(branch.name)) room -= branch.children.length;
    open.add(branch.name);
  };
  const wantedIn = (level) => level.find((entry) => entry.rows?.some(isWanted));
  for (let branch = wantedIn(entries); branch; branch = wantedIn(branch.children)) add(branch);
  room -= entries.length;
  for (let level = entries; level.length; ) {
    const branches = level.filter((entry) => entry.children);
    const closed = branches.filter((branch) => !open.has(branch.name));
    if (branches.length > 1 && closed.flatMap((branch) => branch.children).length > room) break;
    branches.forEach(add);
    level = branches.flatMap((branch) => branch.children);
  }
  return open;
}

export const visibleEntries = (entries, isOpen, depth = 0, parent = "") =>
  entries.flatMap((entry) => [
    { entry, depth, parent },
    ...(entry.children && isOpen(entry) ? visibleEntries(entry.children, isOpen, depth + 1, entry.name) : []),
  ]);
