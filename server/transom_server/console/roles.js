// What each role may do. The server decides that; this only keeps the rest off the page.

export const ROLES = { "read-only": "Read-only", operator: "Operator", enroller: "Enroller", admin: "Admin" };

export function rightsOf({ role, door_ids }) {
  const admin = role === "admin";
  return { admin, enrols: admin || role === "enroller", operates: (doorId) => admin || door_ids.includes(doorId) };
}
