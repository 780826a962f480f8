package integration

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

// A browser is headless Chromium, used by keyboard alone.
type browser struct {
	t   *testing.T
	ctx context.Context
}

// openBrowser opens a page. An exception or a breach of the page's security policy fails the test.
func openBrowser(t *testing.T, url string, more ...chromedp.ExecAllocatorOption) *browser {
	t.Helper()
	// chromedp turns off background networking, and the sandbox only for root.
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testenv.Program(t, "chromium")), chromedp.WindowSize(1400, 900), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	ctx, expire := context.WithTimeout(context.Background(), 5*time.Minute)
	ctx, quit := chromedp.NewExecAllocator(ctx, append(options, more...)...)
	ctx, closeTab := chromedp.NewContext(ctx)
	var watching sync.WaitGroup
	t.Cleanup(func() {
		closeTab()
		quit()
		expire()
		watching.Wait()
	})
	b := &browser{t, ctx}
	b.do()
	messages := chromedp.Console(ctx)
	watching.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			if message.IsException() || strings.Contains(message.String(), "Content Security Policy") {
				t.Errorf("the browser reports: %s", message)
			}
		}
	})
	b.do(chromedp.Navigate(url))
	return b
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

// trust has the browser accept this one certificate.
func trust(cert testenv.Cert) chromedp.ExecAllocatorOption {
	hash := sha256.Sum256(cert.TLS.Leaf.RawSubjectPublicKeyInfo)
	return chromedp.Flag("ignore-certificate-errors-spki-list", base64.StdEncoding.EncodeToString(hash[:]))
}

// step runs a subtest. Steps share the browser, which is slow to start, and go on from one another.
func (b *browser) step(name string, run func()) {
	parent := b.t
	defer func() { b.t = parent }()
	if !parent.Run(name, func(t *testing.T) { b.t = t; run() }) {
		parent.FailNow()
	}
}

func evaluate[T any](b *browser, format string, args ...any) T {
	b.t.Helper()
	result, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf(format, args...)))
	if err != nil {
		b.t.Fatal(err)
	}
	return result
}

// holds evaluates a condition in the page.
func (b *browser) holds(format string, args ...any) bool {
	b.t.Helper()
	return evaluate[bool](b, "Boolean("+format+")", args...)
}

// await waits until a condition holds, and logs the page if it never does.
func (b *browser) await(what, format string, args ...any) {
	b.t.Helper()
	held := false
	defer func() {
		if !held {
			page, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.body.innerText"))
			b.t.Logf("the page shows:\n%s", page)
		}
	}()
	testenv.Eventually(b.t, what, func() bool { return b.holds(format, args...) })
	held = true
}

// see waits until an element that matches the selector holds the text.
func (b *browser) see(selector, text string) {
	b.t.Helper()
	b.await(fmt.Sprintf("%q in %s", text, selector), "[...document.querySelectorAll(%q)].some(e => e.textContent.includes(%q))", selector, text)
}

// foldedTexts gives the visible text of each element that a selector matches, with its white space folded.
const foldedTexts = `[...document.querySelectorAll(%q)].map(e => e.innerText.replace(/\s+/g, " ").trim())`

// text returns the folded text of the first element that matches the selector.
func (b *browser) text(selector string) string {
	b.t.Helper()
	b.see(selector, "")
	return evaluate[string](b, foldedTexts+"[0]", selector)
}

// seeText waits until the folded text of an element that matches the selector matches the pattern.
func (b *browser) seeText(selector, pattern string) {
	b.t.Helper()
	b.await(pattern+" in "+selector, foldedTexts+".some(text => new RegExp(%q).test(text))", selector, pattern)
}

// seeCard is seeText for the card with the title.
func (b *browser) seeCard(title, pattern string) {
	b.t.Helper()
	b.await(pattern+" in the card "+title, foldedTexts+".some(text => text.startsWith(%q) && new RegExp(%q).test(text))", ".card", title, pattern)
}

func (b *browser) press(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}

// tabTo presses Tab until the focus is on the link, button or field with the text.
func (b *browser) tabTo(text string) {
	b.t.Helper()
	b.see("a, button, label", text)
	for range 120 {
		if b.holds(`document.activeElement.closest("a, button, label")?.textContent.includes(%q)`, text) {
			return
		}
		b.press(kb.Tab)
	}
	b.t.Fatalf("Tab does not reach %q", text)
}

func (b *browser) choose(text string) {
	b.t.Helper()
	b.tabTo(text)
	b.press(kb.Enter)
}

func (b *browser) fill(label, text string) {
	b.t.Helper()
	b.tabTo(label)
	b.press(text)
}

// paste replaces a field's text in one step.
func (b *browser) paste(label, text string) {
	b.t.Helper()
	b.tabTo(label)
	b.holds(`Object.assign(document.activeElement, {value: %q})`, text)
	b.holds(`["input", "change"].map(type => document.activeElement.dispatchEvent(new Event(type, {bubbles: true})))`)
}

// search looks for a text in the page's list.
func (b *browser) search(text string) {
	b.t.Helper()
	b.paste("Search", text)
	b.press(kb.Enter)
	b.see(".toolbar:not(:has([aria-busy])) .pager", "found")
}

func (b *browser) lookUp(descriptor string) {
	b.t.Helper()
	b.visit("Client look-up")
	b.paste("Descriptor", descriptor)
	b.press(kb.Enter)
}

// back is the browser's button. chromedp.NavigateBack would wait for a document to load.
func (b *browser) back() {
	b.t.Helper()
	b.holds("history.back()")
}

// confirm gives the open dialog its reason, and waits for it to close with the message.
func (b *browser) confirm(reason, message string) {
	b.t.Helper()
	b.fill("Reason", reason)
	b.see(`dialog[aria-busy="false"]`, "") // a change is confirmed only once its effect has been shown
	b.press(kb.Enter)
	b.see("body:not(:has(dialog)) [role=status]", message)
}

// visit follows a link in the navigation.
func (b *browser) visit(title string) {
	b.t.Helper()
	b.see(".side a", title)
	b.holds(`[...document.querySelectorAll(".side a")].find(a => a.textContent === %q).focus()`, title) // Tab would first go through every row
	b.press(kb.Enter)
	b.see("main:has(.card) h1", title)
}
