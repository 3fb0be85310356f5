// Runs before the page is painted. Storage may be barred, as in a mail client's preview.
try {
  document.documentElement.dataset.theme = localStorage.getItem("cachetally-theme") ?? "";
} catch { /* the system's theme holds */ }
