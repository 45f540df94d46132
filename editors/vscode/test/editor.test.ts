// The packaged extension and the real server, in real VS Code. The suites share one window and
// tell one story, so their order matters.

import { after, before, describe } from "node:test";
import { annotations } from "./suites/annotations";
import { builds } from "./suites/builds";
import { compiling } from "./suites/compiling";
import { firstUse } from "./suites/firstUse";
import { hardware } from "./suites/hardware";
import { listing } from "./suites/listing";
import { loops } from "./suites/loops";
import { overview } from "./suites/overview";
import { programs } from "./suites/programs";
import { timeline, timelineOnHardware } from "./suites/timeline";
import { tuning } from "./suites/tuning";
import { views } from "./suites/views";
import { webviews } from "./suites/webviews";
import { start, stop } from "./support/session";

describe("VS Code", () => {
  before(start);
  after(stop);

  describe("with no capture", firstUse);
  describe("on the source", annotations);
  describe("views", views);
  describe("web views", webviews);
  describe("the timeline", timeline);
  describe("the tuning loop", tuning);
  describe("the overview and the focus", overview);
  describe("instructions", listing);
  describe("loops", loops);
  describe("captures from hardware", hardware);
  describe("the timeline on hardware", timelineOnHardware);
  describe("the server and the profiler", programs);
  describe("compiling", compiling);
  describe("builds", builds);
});
