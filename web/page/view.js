// What a view is, and what it is given. views.js lists them.

/** @import {Metric, PageData, Profile, ViewId} from "../data.js" */
/** @import {Address, Changes} from "./address.js" */

/**
 * @typedef {object} View
 * @property {ViewId | "findings"} id
 * @property {string} title
 * @property {(profile: Profile, data: PageData) => boolean} available
 * @property {(root: HTMLElement, context: Context) => void} show Fills an empty element. It is
 *   called anew after each link, and must show what the address says.
 * @property {boolean} [ofAllProfiles] No profile is chosen for it.
 * @property {(metric: Metric) => boolean} [takesMetric] Without it, no metric is chosen for it.
 * @property {boolean} [fillsWindow] It does its own scrolling. Others are a column of cards.
 * @property {[string, string][]} [keys] Keys and what they do, for the help.
 */

/**
 * @typedef {object} Context
 * @property {PageData} data
 * @property {Profile} profile
 * @property {number} metric An index into the profile's metrics.
 * @property {Address} address
 * @property {(view: View["id"], changes?: Changes) => string} link The address of a view, for the
 *   same profile, metric and function unless `changes` has others.
 * @property {(view: View["id"], profile?: Profile) => boolean} has Whether a view is available.
 * @property {AbortSignal} signal Aborted when the view is left.
 */
