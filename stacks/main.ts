import { App } from "cdktf";
import { EksStack } from "./eks";
import { ShopStack } from "./shop";

const app = new App();
new ShopStack(app, "shop");
new EksStack(app, "eks");
app.synth();
