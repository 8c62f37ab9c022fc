// Shows what went wrong with something that the visitor asked for.
import { $ } from "./dom.js";

/** Makes a listener that clears the last problem, and shows the one that `act` throws. */
export const reporting =
  (act, where = $("problem")) =>
  async (event) => {
    event?.preventDefault();
    where.textContent = "";
    try {
      await act(event);
    } catch (error) {
      where.textContent = error.message;
    }
  };
