"""What a person does on a study's pages."""

from playwright.sync_api import expect


def fill(page, button="Continue", text="Fine."):
    page.locator(".question").first.wait_for()
    for question in page.locator("fieldset").all():
        right = question.get_by_label("Triangle").or_(question.get_by_label("The most value"))
        (right if right.count() else question.locator("input").nth(1)).check()
    for area in page.locator("textarea").all():
        area.fill(text)
    submit(page, button)


def submit(page, button):
    form = page.locator("form", has=page.get_by_role("button", name=button)).element_handle()
    page.get_by_role("button", name=button).dblclick()
    form.wait_for_element_state("hidden")


def join(page, server):
    page.goto(f"{server.invitation}?id=R-17")
    page.get_by_role("checkbox").check()
    page.get_by_role("button", name="Begin").dblclick()
    fill(page)


def practise(page):
    status = page.locator(".status")
    while "wins" not in (before := status.inner_text()) and "drawn" not in before:
        page.locator('.board [aria-label$="empty"]').first.click()
        expect(status).not_to_have_text(before)
    submit(page, "Start the task")
