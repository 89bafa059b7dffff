"""What a reader does with the report, and sees in it."""


def click_edge(page, a, b):
    """Click the middle of a line with the mouse, as a reader would."""
    line = page.locator(f'#graph .edge[data-a="{a}"][data-b="{b}"] path').first
    middle = """path => {
        const at = path.getPointAtLength(path.getTotalLength() / 2);
        const { x, y } = at.matrixTransform(path.getScreenCTM());
        return [x, y];
    }"""
    page.mouse.click(*line.evaluate(middle))


def click_cell(page, row, column, size):
    box = page.locator("#matrix .frame").bounding_box()
    cell = box["width"] / size
    page.mouse.click(box["x"] + (column + 0.5) * cell, box["y"] + (row + 0.5) * cell)


def words(page, selector="#details"):
    return " ".join(page.inner_text(selector).split())


def rows(page):
    return page.locator("#edges .link").all_inner_texts()


def label_pixels(page, selector):
    """Return the height of the smallest label's letters, as it is shown."""
    smallest = """texts => Math.min(...texts.map((text) => {
        const { a, b } = text.getScreenCTM();
        return Math.hypot(a, b) * parseFloat(getComputedStyle(text).fontSize);
    }))"""
    assert page.locator(selector).count()
    return page.locator(selector).evaluate_all(smallest)
