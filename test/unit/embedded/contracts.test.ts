import { setTimeout } from "node:timers/promises";
import { openEmbeddedBus } from "../../../libs/embedded/embedded-bus.ts";
import { openEmbeddedState } from "../../../libs/embedded/embedded-state.ts";
import { describeBus } from "../../contract/bus-contract.ts";
import { describeState } from "../../contract/state-contract.ts";
import { log, newPlace } from "./places.ts";

const broker = newPlace();

describeState("embedded state", () => openEmbeddedState(newPlace(), log), setTimeout);
describeBus("embedded bus", () => openEmbeddedBus(broker, log));
