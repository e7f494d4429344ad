// On a phone, Streamlit's menu would stay open over the page that was just chosen from it.

addEventListener("click", ({ target }) => {
  if (innerWidth > 768 || !target.closest?.('[data-testid="stSidebarNavLink"]')) return;
  const close = document.querySelector('[data-testid="stSidebar"][data-collapsed="false"] [data-testid="stSidebarCollapseButton"] button');
  close?.click();
});
