// The command puts the staff key after the # of this page's address, which a browser sends to no server.

const key = new URLSearchParams(location.hash.slice(1)).get("key");
history.replaceState(null, "", location.pathname);
if (key) await fetch("v1/session", { method: "POST", headers: { authorization: `Bearer ${key}` } }).catch(() => {});
document.querySelector("iframe").src = "desk";
