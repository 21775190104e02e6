// Calls to this server's API.

export class ApiError extends Error {
  /** `status` is 0 when the server could not be reached. */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

// Read each time: signing in again changes it.
export const csrfToken = () => document.cookie.match(/(?:^|; )greycard_csrf=([^;]+)/)?.[1] ?? "";

export const SIGNED_OUT = "Your sign-in has ended. Sign in again in another tab, then try once more here.";

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** A signal that gives a request up. Safari before 16 has no AbortSignal.timeout. */
export function giveUpAfter(ms) {
  const controller = new AbortController();
  setTimeout(() => controller.abort(), ms);
  return controller.signal;
}

/** GET, or POST if there is a body. A request that hangs is given up, so that it can be retried. */
export async function call(url, body, options = {}) {
  let response, data;
  try {
    response = await fetch(url, {
      method: body === undefined ? "GET" : "POST",
      headers: { "Content-Type": "application/json", "X-CSRFToken": csrfToken() },
      body: JSON.stringify(body),
      signal: giveUpAfter(25_000),
      ...options,
    });
    data = await response.json();
  } catch {
    throw new ApiError(response?.ok ? 0 : (response?.status ?? 0), "The server cannot be reached.");
  }
  if (!response.ok) throw new ApiError(response.status, data.detail ?? JSON.stringify(data));
  return data;
}
