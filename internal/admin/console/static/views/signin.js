import { session, signIn } from "../api.js";
import { h } from "../dom.js";
import { form, input } from "../forms.js";
import { card, notice } from "../parts.js";

export const title = "Sign in";
export const about = "This Weir asks for an admin token.";

export async function render() {
  return [
    session.token && notice("bad", "Weir does not accept that token."),
    card(
      { title: "Admin token", hint: "This tab keeps it until you sign out or close the tab." },
      form(
        ({ token }) => signIn(token),
        { class: "sign-in stack" },
        input("Token", "token", { type: "password", required: true, autofocus: true, pattern: "\\s*[!-~]+\\s*" }),
        h("button", { class: "primary" }, "Sign in"),
      ),
    ),
  ];
}
